// An instance that is picked in one chart is marked in both.
const charts = Object.entries({ instances: InstanceChart, timeline: Timeline })
  .filter(([id]) => document.getElementById(id))
  .map(([id, Chart]) => new Chart(document.getElementById(id), (region, place, how) => {
    for (const chart of charts) chart.mark({ region, place }, how);
  }));
