// Draws the preedit, the candidates and the status bar item. It never changes a document.
"use strict";

const vscode = require("vscode");

// The API has no pop-up that leaves the keys to an extension. A decoration's `textDecoration` is
// copied into a style sheet, so it can move the decoration to the start of the next screen row.
const CANDIDATE_STYLE =
  "none; position: absolute; left: 0; top: 100%; z-index: 10; white-space: pre; padding: 0 0.5ch";

class CompositionDisplay {
  #decorationType = vscode.window.createTextEditorDecorationType({});
  #statusItem = vscode.window.createStatusBarItem("ime.status", vscode.StatusBarAlignment.Left);
  #editor = null; // the one that has the decorations

  constructor() {
    this.#statusItem.name = "Pinyin input";
    this.#statusItem.command = "ime.toggle";
    this.#statusItem.tooltip = "Turn pinyin input on or off";
    this.#statusItem.show();
  }

  /** Draws the server's `view` at the cursor of `editor`. A null `view` removes it. */
  draw(editor, view, isEnabled) {
    if (this.#editor !== editor) this.#editor?.setDecorations(this.#decorationType, []);
    this.#editor = editor;
    const candidates = view ? formatCandidates(view) : "";
    // The status bar repeats the candidates, because a scrolled editor can hide their row.
    this.#statusItem.text = isEnabled ? `中 ${candidates}`.trim() : "EN";
    if (!editor) return;
    const renderOptions = {};
    if (view?.preedit) {
      renderOptions.after = { contentText: formatPreedit(view), textDecoration: "underline" };
    }
    if (candidates) {
      renderOptions.before = {
        contentText: candidates,
        textDecoration: CANDIDATE_STYLE,
        color: new vscode.ThemeColor("editorSuggestWidget.foreground"),
        backgroundColor: new vscode.ThemeColor("editorSuggestWidget.background"),
        border: "1px solid",
        borderColor: new vscode.ThemeColor("editorSuggestWidget.border"),
      };
    }
    const range = new vscode.Range(editor.selection.active, editor.selection.active);
    editor.setDecorations(this.#decorationType, view ? [{ range, renderOptions }] : []);
  }

  dispose() {
    this.#decorationType.dispose();
    this.#statusItem.dispose();
  }
}

/** Returns the preedit, with a bar at its cursor unless that is at the end. */
function formatPreedit({ preedit, cursor }) {
  const characters = [...preedit]; // `cursor` counts code points
  if (cursor < characters.length) characters.splice(cursor, 0, "|");
  return characters.join("");
}

/** Returns the row that the server laid out, with the highlighted candidate in brackets. */
function formatCandidates(view) {
  if (!view.candidates.length) return "";
  return view.candidate_row
    .map(([role, text]) => (role === "highlighted" ? `[${text.trim()}]` : text))
    .join("");
}

module.exports = { CompositionDisplay };
