// A pinyin input method for VS Code. `ime serve` has all the typing logic: this file sends it keys
// and inserts what it commits. While it is on, it replaces the editor's `type` command.
"use strict";

const vscode = require("vscode");
const { CompositionDisplay } = require("./display");
const { ServerSession } = require("./server");

// UTF-16 code units before the cursor. After a jump, more is needed to find an open code block.
const CONTEXT_LENGTH = 3000;
const CONTEXT_LENGTH_AFTER_JUMP = 150_000; // fits the protocol's 1 MiB even if all are escaped
const CANDIDATE_ROW_CELLS = 60;

function getSettings(document) {
  return vscode.workspace.getConfiguration("ime", document);
}

class InputMethod {
  #display = new CompositionDisplay();
  #session = new ServerSession(
    () => getSettings().get("command"),
    (notice) => vscode.window.setStatusBarMessage(`ime: ${notice}`, 8000),
  );
  #enabledByDocument = new WeakMap(); // only documents in which the user has toggled it
  #typeCommand = null; // the registration of `type`, while the active document has it on
  #composition = null; // {editor, position, view}, while a preedit or predictions are shown
  #isChineseForced = false; // directly after a toggle, which overrides a code block in markup
  #cursorAfterLastKey = null; // {editor, position}
  #queue = Promise.resolve();

  /** Runs `task` after all earlier ones, so that keys keep their order across awaits. */
  enqueue(task) {
    this.#queue = this.#queue.then(task).catch((error) => this.#disableAfterError(error));
    return this.#queue;
  }

  async toggle() {
    const document = vscode.window.activeTextEditor?.document;
    if (!document) return;
    await this.#endComposition();
    this.#enabledByDocument.set(document, !this.#isEnabled());
    this.#isChineseForced = true;
    await this.synchronise();
  }

  /** Follows a change of the active editor, its cursor or the settings. */
  async synchronise() {
    await this.#endCompositionIfCursorMoved();
    this.#updateEditorState();
    if (this.#isEnabled()) await this.#session.start();
  }

  /** Processes a character or a key name. If the server does not handle it, runs `fallback`. */
  async pressKey(key, fallback) {
    await this.#endCompositionIfCursorMoved();
    const editor = vscode.window.activeTextEditor;
    if (!this.#isEnabled()) return fallback();
    const params = { key, width: CANDIDATE_ROW_CELLS, ...describeDocument(editor.document) };
    if (!this.#composition) {
      // A context would clear the predictions that are shown.
      const hasJumped = !isCursorAt(this.#cursorAfterLastKey);
      params.context = getContext(editor, hasJumped ? CONTEXT_LENGTH_AFTER_JUMP : CONTEXT_LENGTH);
    }
    params.force = this.#isChineseForced;
    let view;
    try {
      view = await this.#session.requestView("press", params);
    } catch (error) {
      await this.#disableAfterError(error);
      return fallback();
    }
    this.#isChineseForced = false;
    if (view.delete_before || view.commit) await applyCommit(editor, view);
    if (!view.handled) await fallback();
    const isVisible = view.preedit || view.candidates.length;
    this.#cursorAfterLastKey = { editor, position: editor.selection.active };
    this.#composition = isVisible ? { ...this.#cursorAfterLastKey, view } : null;
    this.#updateEditorState();
  }

  /** Stops the server. The next key starts it with the current settings. */
  async restartServer() {
    await this.#endComposition();
    this.#session.stop();
  }

  dispose() {
    this.#session.stop();
    this.#typeCommand?.dispose();
    this.#display.dispose();
  }

  #isEnabled() {
    const document = vscode.window.activeTextEditor?.document;
    if (!document) return false;
    return this.#enabledByDocument.get(document) ?? getSettings(document).get("startEnabled");
  }

  #updateEditorState() {
    const isEnabled = this.#isEnabled();
    if (isEnabled) {
      this.#typeCommand ??= this.#registerTypeCommand();
    } else {
      this.#typeCommand?.dispose();
      this.#typeCommand = null;
    }
    // The key bindings in package.json depend on these.
    vscode.commands.executeCommand("setContext", "ime.enabled", isEnabled);
    vscode.commands.executeCommand("setContext", "ime.composing", this.#composition !== null);
    this.#display.draw(vscode.window.activeTextEditor, this.#composition?.view ?? null, isEnabled);
  }

  #registerTypeCommand() {
    const handleText = async (text) => {
      const insertText = () => vscode.commands.executeCommand("default:type", { text });
      if (/^[ -~\n]$/.test(text)) return this.pressKey(text === "\n" ? "enter" : text, insertText);
      await this.#endComposition(); // the text comes from a dead key or another input method
      return insertText();
    };
    try {
      return vscode.commands.registerCommand("type", ({ text }) =>
        this.enqueue(() => handleText(text)),
      );
    } catch {
      throw new Error("another extension, such as Vim, has taken over the editor's typing");
    }
  }

  async #endCompositionIfCursorMoved() {
    if (!isCursorAt(this.#composition)) await this.#endComposition();
  }

  /** Inserts the letters unconverted where they were typed. */
  async #endComposition() {
    if (!this.#composition) return;
    const view = await this.#session.requestView("flush", { convert: false });
    await this.#replaceComposition(view.commit);
    this.#updateEditorState();
  }

  async #replaceComposition(text) {
    const { editor, position } = this.#composition;
    this.#composition = null;
    if (text && !editor.document.isClosed) await insertAt(editor.document, position, text);
  }

  async #disableAfterError(error) {
    vscode.window.showErrorMessage(`Pinyin input is off: ${error.message}`);
    this.#session.stop();
    const document = vscode.window.activeTextEditor?.document;
    if (document) this.#enabledByDocument.set(document, false);
    if (this.#composition) {
      await this.#replaceComposition(this.#composition.view.preedit.replaceAll(" ", ""));
    }
    this.#updateEditorState();
  }
}

/** Returns the parameters of `press` that depend only on `document`. */
function describeDocument(document) {
  return {
    path: document.uri.fsPath,
    private: getSettings(document).get("private"),
    syntax: document.languageId,
  };
}

/** Returns whether `cursor`, {editor, position} or null, is that of the active editor. */
function isCursorAt(cursor) {
  if (!cursor || cursor.editor !== vscode.window.activeTextEditor) return false;
  return cursor.position.isEqual(cursor.editor.selection.active);
}

function getContext({ document, selection }, maxLength = CONTEXT_LENGTH) {
  const start = document.positionAt(document.offsetAt(selection.start) - maxLength);
  const text = document.getText(new vscode.Range(start, selection.start));
  return text.toWellFormed().replaceAll("\r\n", "\n");
}

/** Deletes the view's `delete_before` code points and inserts its `commit`, at each cursor. */
async function applyCommit(editor, { commit, delete_before: deleteCount }) {
  const deletedText = deleteCount ? [...getContext(editor)].slice(-deleteCount).join("") : "";
  if (editor !== vscode.window.activeTextEditor) {
    // The user switched editors while the server was responding.
    await insertAt(editor.document, editor.selection.active, commit);
    return;
  }
  if (editor.selections.some((selection) => !selection.isEmpty)) {
    const deleteSelections = (edit) => editor.selections.forEach((each) => edit.delete(each));
    await editor.edit(deleteSelections, { undoStopBefore: true, undoStopAfter: false });
  }
  // The editor's command for input methods. Unlike `type`, it adds no indentation or bracket.
  const parameters = { text: commit, replaceCharCnt: deletedText.length };
  await vscode.commands.executeCommand("default:replacePreviousChar", parameters);
}

async function insertAt(document, position, text) {
  const edit = new vscode.WorkspaceEdit();
  edit.insert(document.uri, position, text);
  await vscode.workspace.applyEdit(edit);
}

function activate(context) {
  const inputMethod = new InputMethod();
  const synchronise = () => inputMethod.enqueue(() => inputMethod.synchronise());
  context.subscriptions.push(
    inputMethod,
    vscode.commands.registerCommand("ime.toggle", () =>
      inputMethod.enqueue(() => inputMethod.toggle()),
    ),
    // `fallback` is the editor's own command for the key, if it has one.
    vscode.commands.registerCommand("ime.press", ({ key, fallback }) => {
      const runFallback = () => fallback && vscode.commands.executeCommand(fallback);
      return inputMethod.enqueue(() => inputMethod.pressKey(key, runFallback));
    }),
    vscode.window.onDidChangeActiveTextEditor(synchronise),
    vscode.window.onDidChangeTextEditorSelection(synchronise),
    vscode.workspace.onDidChangeConfiguration((event) => {
      if (event.affectsConfiguration("ime.command")) {
        inputMethod.enqueue(() => inputMethod.restartServer());
      }
      if (event.affectsConfiguration("ime")) synchronise();
    }),
  );
  synchronise();
}

module.exports = { activate };
