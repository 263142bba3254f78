// Runs the WebAssembly build of Perfetto's trace processor under Node, with its requests on standard input and its
// replies on standard output. The argument is the folder of a build of Perfetto's UI, whose worker script this hosts.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const folder = process.argv[2];
const port = { postMessage: (reply) => replies.push(Buffer.from(reply)) };
const replies = [];

globalThis.self = globalThis;
globalThis.WorkerGlobalScope = class {};
globalThis.location = { href: "file:///engine_bundle.js" };
globalThis.importScripts = () => {};
globalThis.XMLHttpRequest = class {
  open(_method, name) {
    this.response = fs.readFileSync(path.join(folder, path.basename(name)));
  }
  send() {}
};
console.log = console.error;
Object.defineProperty(globalThis, "process", { value: undefined });
(0, eval)(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

globalThis.onmessage({ data: port });
setTimeout(() => {
  port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) });
  fs.writeFileSync(1, Buffer.concat(replies));
});
