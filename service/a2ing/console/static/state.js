// All that the page knows. The views are functions of it, and refer to requests and labels by id.

export const state = {
  view: "label",
  dialog: null, // {kind, ...}
  notice: null, // {text, lasting}

  // Who is here
  session: null, // the deployment's name, and the person's if a proxy gives it
  needsToken: false,
  tokenRefused: false,
  person: localStorage.getItem("a2ing.name"),

  // The last poll
  connected: false,
  trouble: null,
  waiting: 0,
  revision: null,
  classes: [],
  open: 0,
  dropped: 0,
  order: [], // the ids at the head of the queue
  requests: new Map(), // by id: those, and a few that an undo may bring back

  // Labelling
  shown: [], // one id, or some of a cluster
  current: null,
  chosenByHand: false,
  passed: new Set(),
  unticked: new Set(JSON.parse(sessionStorage.getItem("a2ing.unticked"))),
  drafts: new Map(), // what is typed and marked, by cluster or request
  replaced: null, // what a poll took off the screen, and when
  queueOpen: false,

  actions: [], // this person's, oldest first, each with its changes

  // The other views
  filters: {},
  results: null,
  selected: new Set(),
  overview: null,
  graph: null,
  doubtful: null, // how many labels look wrong
  classFilter: "",
  trial: { input: "", result: null, error: null },
};

let draw = () => {};
export const onUpdate = (listener) => (draw = listener);

// Draws at once, so the next event meets a screen that equals the state.
export function update(changes) {
  Object.assign(state, changes);
  draw();
}

const NOTICE_MS = 5000;

export function notify(text, lasting = false) {
  if (state.notice?.lasting && !lasting) return;
  const notice = { text, lasting };
  update({ notice });
  if (!lasting) setTimeout(() => state.notice === notice && update({ notice: null }), NOTICE_MS);
}

export const openDialog = (kind, details) => update({ dialog: { kind, ...details } });
export const editDialog = (details) => update({ dialog: { ...state.dialog, ...details } });
export const closeDialog = () => update({ dialog: null });
