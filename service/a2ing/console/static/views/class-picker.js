// A field and a list from which any class can be picked, or a new one named.
//
// A draft is {text, marked}. The mark is a label and never a place, so it follows its option.

import { knownClasses } from "../changes.js";
import { byName, percent } from "../format.js";
import { html } from "../html.js";
import { optionsFor, tidy } from "../names.js";
import { isComposing, isRepeat } from "../repeats.js";
import { Component } from "../vendor/preact.js";
import { ClassName, Key } from "./widgets.js";

const LEADS = { similar: "Did you mean", new: "New class" };

// Without `trusted`, the first candidate is not marked until the person marks it.
function optionsOf({ draft, candidates, trusted }) {
  const typed = tidy(draft.text);
  const classes = knownClasses();
  const offered = new Set(candidates.map((each) => each.label));
  const options = typed
    ? optionsFor(typed, classes)
    : [
        ...candidates.map((each) => ({ ...each, kind: "candidate" })),
        ...classes
          .filter((label) => !offered.has(label))
          .sort(byName)
          .map((label) => ({ label, kind: "known" })),
      ];
  const isSafe = typed ? options[0].kind !== "similar" : trusted && candidates.length > 0;
  if (draft.marked === undefined) return { options, marked: isSafe ? 0 : -1 };
  return { options, marked: options.findIndex((option) => option.label === draft.marked) };
}

class Option extends Component {
  // Of a thousand options, an answer or a key changes a few.
  shouldComponentUpdate(next) {
    return Object.keys({ ...this.props, ...next }).some((name) => next[name] !== this.props[name]);
  }

  render({ id, label, kind, probability, named, shortcut, selected, pick }) {
    return html`<div
      id=${id}
      class="option ${kind}"
      role="option"
      aria-selected=${String(selected)}
      onClick=${() => pick({ label, kind })}
    >
      ${shortcut && html`<${Key} name=${shortcut} />`}
      ${LEADS[kind] && html`<small>${LEADS[kind]} </small>`}
      <${ClassName} label=${label} />
      ${named ? html`<small>just given</small>` : probability != null && html`<small class="share">${percent(probability)}</small>`}
    </div>`;
  }
}

export class ClassPicker extends Component {
  pick = ({ label, kind }) => this.props.onPick(label, kind === "new");
  ids = new Map();

  idOf(label) {
    if (!this.ids.has(label)) this.ids.set(label, `${this.props.id}-option-${this.ids.size}`);
    return this.ids.get(label);
  }

  onKeyDown = (event) => {
    if (isComposing(event) || event.ctrlKey || event.metaKey || event.altKey) return;
    const { draft, onDraft } = this.props;
    const { options, marked } = optionsOf(this.props);
    const mark = (place) =>
      onDraft({ ...draft, marked: options.at(place % options.length)?.label });
    const completion = options[Math.max(marked, 0)]?.label;
    if (event.key === "ArrowDown") mark(marked + 1);
    else if (event.key === "ArrowUp") mark(Math.max(marked, 0) - 1);
    else if (event.key === "Enter") {
      if (isRepeat(event)) event.preventDefault();
      else if (marked >= 0) this.pick(options[marked]);
      else mark(0);
    } else if (event.key === "Escape" && draft.text) onDraft({ text: "" });
    else if (
      event.key === "Tab" &&
      !event.shiftKey &&
      draft.text.trim() &&
      completion !== draft.text
    )
      onDraft({ text: completion });
    else return;
    event.preventDefault();
  };

  componentDidUpdate(before) {
    const { draft, subject } = this.props;
    const list = this.base.querySelector("[role=listbox]");
    if (draft.text !== before.draft.text || subject !== before.subject) list.scrollTop = 0;
    else if (draft.marked !== before.draft.marked)
      list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  render({ id, caption, draft, onDraft, shortcuts, idle, autofocus }) {
    const { options, marked } = idle ? { options: [], marked: -1 } : optionsOf(this.props);
    return html`<div class="picker">
      <label for=${id}>${caption}</label>
      <input
        id=${id}
        role="combobox"
        aria-autocomplete="list"
        aria-controls="${id}-options"
        aria-expanded=${String(options.length > 0)}
        aria-activedescendant=${marked < 0 ? null : this.idOf(options[marked].label)}
        placeholder="Find a class, or name a new one"
        autocomplete="off"
        autocapitalize="off"
        spellcheck=${false}
        autofocus=${autofocus}
        maxlength="256"
        dir="auto"
        value=${draft.text}
        onInput=${(event) => onDraft({ text: event.target.value })}
        onKeyDown=${this.onKeyDown}
      />
      <div id="${id}-options" class="options" role="listbox" aria-label="Classes" tabindex="-1">
        ${options.map(
          ({ label, kind, probability, named }, place) =>
            html`<${Option}
              key=${label}
              id=${this.idOf(label)}
              ...${{ label, kind, probability, named }}
              shortcut=${shortcuts && kind === "candidate" && String(place + 1)}
              selected=${place === marked}
              pick=${this.pick}
            />`,
        )}
      </div>
    </div>`;
  }
}
