// Connects standard input and output to the RPC port of Perfetto's WebAssembly engine.
//
//   node perfetto_engine.js FOLDER      where engine_bundle.js and trace_processor.wasm are
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');

const inFolder = (name) => fs.readFileSync(path.join(process.argv[2], name));

function connect() {
  const port = {postMessage: (reply) => process.stdout.write(reply)};
  worker.onmessage({data: port});
  process.stdin.on('data', (data) => port.onmessage({data}));
}

// The bundle is written for a web worker, so it gets a global object that looks like one.
const worker = {
  console: new console.Console(process.stderr),
  Uint8Array, TextDecoder, performance, setTimeout, clearTimeout, crypto,
  importScripts: () => {},
  location: {href: ''},
  XMLHttpRequest: class {
    open(method, name) { this.response = inFolder(name); }
    send() {}
  },
};
worker.self = worker;
vm.runInNewContext(inFolder('engine_bundle.js').toString(), worker);
// The engine finishes its start in a promise's callbacks.
setImmediate(connect);
