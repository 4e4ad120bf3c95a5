// A client of one `ime serve` process: JSON-RPC 2.0, one message per line.
"use strict";

const { spawn } = require("node:child_process");
const { homedir } = require("node:os");
const { createInterface } = require("node:readline");

const TIMEOUT_MS = 10_000;
const MAX_ERROR_LENGTH = 500;

class ServerProcess {
  #child;
  #pendingRequests = []; // oldest first, which is the order of the responses
  #nextId = 1;
  #errorOutput = "";
  #exitError = null;

  /** Starts `command`, a list of the program and its arguments. */
  constructor(command) {
    this.#child = spawn(command[0], command.slice(1), { cwd: homedir() });
    this.#child.stdin.on("error", () => {}); // the "close" event reports the cause
    this.#child.stderr.setEncoding("utf8").on("data", (text) => {
      this.#errorOutput = (this.#errorOutput + text).slice(-MAX_ERROR_LENGTH);
    });
    this.#child.on("error", (error) => this.#rejectRequests(error.message));
    this.#child.on("close", () => this.#rejectRequests(this.#errorOutput.trim()));
    createInterface({ input: this.#child.stdout }).on("line", (line) => this.#handleLine(line));
  }

  /** Returns the method's result. Rejects on an error response, an exit or a timeout. */
  async sendRequest(method, params = {}) {
    if (this.#exitError) throw this.#exitError;
    const timer = setTimeout(() => {
      this.#rejectRequests(`no response in ${TIMEOUT_MS} ms`);
      this.#child.kill();
    }, TIMEOUT_MS);
    try {
      return await new Promise((resolve, reject) => {
        this.#pendingRequests.push({ resolve, reject });
        const request = { jsonrpc: "2.0", id: this.#nextId++, method, params };
        this.#child.stdin.write(`${JSON.stringify(request)}\n`);
      });
    } finally {
      clearTimeout(timer);
    }
  }

  /** Closes the server's input, so that it saves the profile and exits. */
  stop() {
    this.#child.stdin.end();
  }

  #handleLine(line) {
    let response;
    try {
      response = JSON.parse(line);
    } catch {
      this.#rejectRequests(`the output is not JSON: ${line.slice(0, MAX_ERROR_LENGTH)}`);
      return;
    }
    const request = this.#pendingRequests.shift();
    if (response.error) request?.reject(new Error(response.error.message));
    else request?.resolve(response.result);
  }

  #rejectRequests(message) {
    this.#exitError ??= new Error(message || "the server exited");
    for (const request of this.#pendingRequests.splice(0)) request.reject(this.#exitError);
  }
}

/** One session of the server. If the server exits, it is restarted and the composition resumes. */
class ServerSession {
  #getCommand;
  #onNotice;
  #server = null;
  #sessionId = null;
  #compositionRequests = []; // the [method, params] pairs since the composition started

  constructor(getCommand, onNotice) {
    this.#getCommand = getCommand;
    this.#onNotice = onNotice;
  }

  /** Starts the server unless it is running. */
  async start() {
    if (this.#server) return;
    const server = new ServerProcess(this.#getCommand());
    try {
      const { session, notice } = await server.sendRequest("open", {
        mode: "chinese",
        can_delete_text: true,
      });
      if (notice) this.#onNotice(notice);
      for (const [method, params] of this.#compositionRequests) {
        await server.sendRequest(method, { session, ...params });
      }
      [this.#server, this.#sessionId] = [server, session];
    } catch (error) {
      server.stop();
      this.#compositionRequests = [];
      throw error;
    }
  }

  /** Calls a method that returns a view. Rejects if a restarted server fails too. */
  async requestView(method, params = {}) {
    const sendRequest = async () => {
      await this.start();
      return this.#server.sendRequest(method, { session: this.#sessionId, ...params });
    };
    const wasRunning = this.#server !== null;
    let view;
    try {
      view = await sendRequest().catch((error) => {
        if (!wasRunning) throw error;
        this.stop();
        return sendRequest();
      });
    } finally {
      // Replaying a request that committed text would learn that text twice.
      if (view?.preedit && !view.commit) this.#compositionRequests.push([method, params]);
      else this.#compositionRequests = [];
    }
    if (view.notice) this.#onNotice(view.notice);
    return view;
  }

  stop() {
    this.#server?.stop();
    this.#server = null;
  }
}

module.exports = { ServerSession };
