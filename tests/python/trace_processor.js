// Runs the WebAssembly trace processor in the folder that is named: requests on standard input, replies on output.
const fs = require("fs");
const vm = require("vm");
const folder = process.argv[2];

// It expects to be a browser's worker.
globalThis.self = globalThis;
globalThis.location = { href: "file:///" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  response = fs.readFileSync(`${folder}/trace_processor.wasm`);
  open() {}
  send() {}
};
vm.runInThisContext(fs.readFileSync(`${folder}/engine_bundle.js`, "utf8"));

const port = { postMessage: (reply) => process.stdout.write(reply) };
self.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
