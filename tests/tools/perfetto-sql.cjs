#!/usr/bin/env node
// Loads a trace into Perfetto's WebAssembly trace processor and prints query results as CSV.
'use strict';
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');
const { perfettoDir } = require('./perfetto-cache.cjs');

const USAGE = `usage: perfetto-sql.cjs TRACE [--errors | --strict] [SQL ...]

TRACE is a Perfetto protobuf or Chrome JSON trace, optionally gzipped.
Each result is CSV with a header; a blank line separates results. NULL is an empty field.
Set PERFETTO_SQL_LOG=1 to see the trace processor's own log.
--errors lists the importer's non-zero error and data_loss counters.
--strict adds the info counters that mean dropped data, and slices that never end.
Exit status: 0 success; 1 --errors or --strict listed something; 2 usage, load or SQL error.`;

const ERRORS_SQL = `SELECT name, idx, severity, source, value FROM stats
  WHERE severity IN ('error', 'data_loss') AND value != 0`;
const STRICT_SQL = `${ERRORS_SQL}
  UNION ALL SELECT name, idx, severity, source, value FROM stats
  WHERE severity = 'info' AND value != 0 AND name REGEXP '_errors$|_skipped_packets$|^flow_'
  UNION ALL SELECT 'unfinished_slices', NULL, 'info', 'perfetto-sql', n
  FROM (SELECT count(*) AS n FROM slice WHERE dur = -1) WHERE n > 0`;
const CHECKS = new Map([['--errors', ERRORS_SQL], ['--strict', STRICT_SQL]]);

// Enum values and field numbers from Perfetto's trace_processor.proto.
const APPEND = { method: 1, args: 101, result: 201, error: 2 };
const FINALIZE = { method: 2, result: 212, error: 1 };
const QUERY = { method: 3, args: 103, result: 203, error: 2 };
const RPC = { stream: 1, request: 2, fatalError: 5 };
const QUERY_ARGS = { sql: 1 };
const RESULT = { columnNames: 1, batch: 3 };
const BATCH = { types: 1, ints: 2, floats: 3, blobs: 4, strings: 5 };
const CELL = { null: 1, int: 2, float: 3, string: 4, blob: 5 };

/** @typedef {null | bigint | number | string} Cell */
/** @typedef {{method: number, args?: number, result: number, error: number}} Method */

/** @param {number} n @returns {number[]} */
function varint(n) {
  return n < 128 ? [n] : [(n & 127) | 128, ...varint(n >>> 7)];
}

/** Encodes a length-delimited protobuf field. @param {number} id @param {Buffer} body */
function field(id, body) {
  return Buffer.concat([Buffer.from([...varint(id * 8 + 2), ...varint(body.length)]), body]);
}

/** A cursor over protobuf bytes. */
class Reader {
  /** @param {Buffer} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  /** @returns {bigint} */
  varint() {
    for (let value = 0n, shift = 0n; ; shift += 7n) {
      const byte = this.bytes.readUInt8(this.at++);
      value |= BigInt(byte & 127) << shift;
      if (byte < 128) return BigInt.asIntN(64, value);
    }
  }

  /** @param {number} length @returns {Buffer} */
  take(length) {
    return this.bytes.subarray(this.at, (this.at += length));
  }
}

/** Returns each length-delimited field `id` of `message`. @returns {Buffer[]} */
function fields(/** @type {Buffer} */ message, /** @type {number} */ id) {
  const found = [];
  for (const reader = new Reader(message); reader.at < message.length; ) {
    const tag = Number(reader.varint());
    const wireType = tag & 7;
    if (wireType === 0) reader.varint();
    else if (wireType !== 2) reader.take(wireType === 1 ? 8 : 4);
    else {
      const body = reader.take(Number(reader.varint()));
      if (tag >>> 3 === id) found.push(body);
    }
  }
  return found;
}

/** Decodes a batch: one list of cell types, and one list of values per type. @returns {Cell[]} */
function cells(/** @type {Buffer} */ batch) {
  const packed = (/** @type {number} */ id) => Buffer.concat(fields(batch, id));
  const ints = new Reader(packed(BATCH.ints));
  const floats = new Reader(packed(BATCH.floats));
  const strings = packed(BATCH.strings).toString().split('\0').values();
  const blobs = fields(batch, BATCH.blobs).values();
  const next = {
    [CELL.null]: () => null,
    [CELL.int]: () => ints.varint(),
    [CELL.float]: () => floats.take(8).readDoubleLE(),
    [CELL.string]: () => strings.next().value,
    [CELL.blob]: () => blobs.next().value.toString('hex'),
  };
  return Array.from(packed(BATCH.types), (type) => next[type]());
}

/** Runs the UI's engine worker on this thread, with stand-ins for the browser APIs it uses. */
class Engine {
  /** @type {Buffer[]} */
  replies = [];
  port = {
    postMessage: (/** @type {Uint8Array} */ bytes) => this.replies.push(Buffer.from(bytes)),
    onmessage: (/** @type {{data: Buffer}} */ _event) => {},
  };

  /** @param {string} dir The folder that holds engine_bundle.js and its .wasm files. */
  async start(dir) {
    const log = process.env.PERFETTO_SQL_LOG ? console.error : () => {};
    const scope = {
      self: { location: { href: '' } },
      process: undefined,
      console: { log, warn: log, error: log },
      WorkerGlobalScope: class {},
      XMLHttpRequest: class {
        open(_verb, name) { this.response = fs.readFileSync(path.join(dir, name)); }
        send() {}
      },
    };
    const source = fs.readFileSync(path.join(dir, 'engine_bundle.js'), 'utf8');
    vm.compileFunction(source, Object.keys(scope))(...Object.values(scope));
    await new Promise(setImmediate); // The worker finishes starting in a promise callback.
    scope.self.onmessage({ data: this.port });
  }

  /** Makes one call and returns its results, or throws the error it reports. @returns {Buffer[]} */
  call(/** @type {Method} */ { method, args, result, error }, /** @type {Buffer=} */ payload) {
    const request = [Buffer.from([RPC.request * 8, method])];
    if (payload) request.push(field(args, payload));
    this.port.onmessage({ data: field(RPC.stream, Buffer.concat(request)) });
    const replies = fields(Buffer.concat(this.replies.splice(0)), RPC.stream);
    if (!replies.length) throw new Error('the trace processor did not reply');
    const results = replies.flatMap((reply) => fields(reply, result));
    const problem = [
      ...replies.flatMap((reply) => fields(reply, RPC.fatalError)),
      ...results.flatMap((one) => fields(one, error)),
    ].join('');
    if (problem) throw new Error(problem);
    return results;
  }

  /** @param {string} file */
  async load(file) {
    let size = 0;
    for await (const chunk of fs.createReadStream(file, { highWaterMark: 8 << 20 })) {
      this.call(APPEND, chunk);
      size += chunk.length;
    }
    if (!size) throw new Error(`${file} is empty`);
    this.call(FINALIZE);
  }

  /** @param {string} sql @returns {Cell[][]} The header and rows; nothing if it has no result. */
  query(sql) {
    const results = this.call(QUERY, field(QUERY_ARGS.sql, Buffer.from(sql)));
    const header = results.flatMap((one) => fields(one, RESULT.columnNames)).map(String);
    const flat = results.flatMap((one) => fields(one, RESULT.batch)).flatMap(cells);
    // Statements such as INCLUDE PERFETTO MODULE return one empty placeholder column, "0".
    if (!flat.length && ['', '0'].includes(header.join())) return [];
    const table = [header];
    for (let i = 0; i < flat.length; i += header.length) table.push(flat.slice(i, i + header.length));
    return table;
  }
}

/** Formats one CSV field, quoting the empty string to set it apart from NULL. */
function csvField(/** @type {Cell} */ cell) {
  if (cell === null) return '';
  const text = String(cell);
  return /^$|[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** @param {string[]} argv @returns {Promise<number>} The exit status. */
async function main([trace, ...requests]) {
  if (!requests.length) throw new Error(USAGE);
  // The engine would take a mistyped option for an SQL comment.
  const unknown = requests.find((request) => /^--\S+$/.test(request) && !CHECKS.has(request));
  if (unknown) throw new Error(`unknown option ${unknown}\n${USAGE}`);
  const engine = new Engine();
  await engine.start(perfettoDir());
  await engine.load(trace);
  let status = 0;
  let separator = '';
  for (const request of requests) {
    const table = engine.query(CHECKS.get(request) ?? request);
    if (CHECKS.has(request) && table.length > 1) status = 1;
    if (!table.length) continue;
    console.log(separator + table.map((row) => row.map(csvField).join(',')).join('\n'));
    separator = '\n';
  }
  return status;
}

main(process.argv.slice(2)).then(
  (status) => { process.exitCode = status; },
  (error) => {
    console.error(`perfetto-sql: ${error.message ?? error}`);
    process.exitCode = 2;
  },
);
