// A click widens a frame and its callers to the whole graph. A click on the bottom frame undoes that.
for (const graph of document.querySelectorAll(".flames")) {
  graph.addEventListener("click", ({ target }) => {
    if (target.tagName !== "BUTTON") return;
    for (const frame of graph.querySelectorAll(".zoomed")) frame.classList.remove("zoomed");
    for (let frame = target.parentElement; frame; frame = frame.parentElement.closest(".frame")) {
      frame.classList.add("zoomed");
    }
  });
}
