// Sends what is typed to Python, and shows the panes that come back, which Python has escaped.
const PAUSE = 120; // milliseconds without a keystroke, after which it is sent
const REST = 2000; // and after which the next begins another change
const PATIENCE = 3000; // without an answer, after which the kernel is taken to be gone

function render({ model, el }) {
  el.innerHTML = model.get("_form");
  const part = (selector) => el.querySelector(selector);
  const knobs = [...el.querySelectorAll(".knob")];
  const [chat, search, banner] = [part(".chat"), part("[name=search]"), part(".silent")];
  const shown = {};
  let timer, burst, waiting;
  let sought; // the entry that was opened by keyboard, until its editor has the focus

  // It goes to the top of what is in sight. A notebook's own scroll boxes defeat position:sticky.
  function showBanner() {
    banner.hidden = false;
    new IntersectionObserver(([seen], observer) => {
      const above = seen.isIntersecting ? seen.intersectionRect.top - seen.boundingClientRect.top : 0;
      banner.style.top = `${above}px`;
      observer.disconnect();
    }).observe(banner.parentNode);
  }

  function send(message) {
    waiting ??= setTimeout(showBanner, PATIENCE);
    model.send(message);
  }

  function onAnswer() {
    waiting = clearTimeout(waiting);
    banner.hidden = true;
  }

  function set(name, value) {
    send({});
    model.set(name, value);
    model.save_changes();
  }

  const editorBoxes = () => [...el.querySelectorAll("[data-pane=editor] textarea")];
  const editedId = () => JSON.parse(part("[data-action=apply]")?.dataset.entry ?? "null");
  const editedFields = () =>
    Object.fromEntries(editorBoxes().map((box) => [box.name, box.value.toWellFormed()]));

  function addMessage(message) {
    const row = part("template").content.firstElementChild.cloneNode(true);
    row.speaker = message.name ?? null;
    row.querySelector("select").value = message.role;
    row.querySelector("textarea").value = message.text;
    chat.append(row);
    return row.querySelector("textarea");
  }

  function addReply() {
    const last = chat.lastElementChild?.querySelector("select").value;
    return addMessage({ role: last === "user" ? "assistant" : "user", text: "" });
  }

  function inputs() {
    const messages = [...chat.children].map((row) => ({
      text: row.querySelector("textarea").value.toWellFormed(),
      role: row.querySelector("select").value,
      name: row.speaker,
    }));
    const values = knobs.map((knob) => [knob.name, knob.value.toWellFormed()]);
    return { ...Object.fromEntries(values), chat: messages };
  }

  function sendSoon(target) {
    const now = Date.now();
    const goesOn = !target.matches("select") && burst?.target === target && now - burst.last < REST;
    burst = { target, last: now, began: goesOn ? burst.began : now };
    clearTimeout(timer);
    timer = setTimeout(() => set("_inputs", { ...inputs(), burst: burst.began }), PAUSE);
  }

  // Another view of the same widget may have changed them.
  function showInputs() {
    if (el.contains(document.activeElement)) return;
    const given = model.get("_inputs");
    for (const knob of knobs) knob.value = given[knob.name];
    chat.replaceChildren();
    given.chat.forEach(addMessage);
    if (!given.chat.length) addReply();
  }

  // A pane that has not changed keeps what is being typed in it.
  function showPanes() {
    for (const [name, html] of Object.entries(model.get("_panes"))) {
      if (html !== shown[name]) redraw(part(`[data-pane=${name}]`), (shown[name] = html));
    }
    focusEditor();
  }

  function focusEditor() {
    if (sought !== editedId()) return;
    sought = undefined;
    editorBoxes()[0].focus();
  }

  // It keeps what was open, how far each box was scrolled, and what had the focus.
  function redraw(pane, html) {
    const all = (selector) => [...pane.querySelectorAll(selector)];
    const boxes = "[style*=overflow]";
    const wasOpen = all("details").map((details) => details.open);
    const scrolled = all(boxes).map((box) => box.scrollTop);
    const nameOf = (node) => node.dataset.id ?? node.dataset.action ?? node.name;
    const focused = pane.contains(document.activeElement) && nameOf(document.activeElement);
    pane.innerHTML = html;
    if (all("details").length === wasOpen.length) {
      all("details").forEach((details, at) => (details.open = wasOpen[at]));
    }
    all(boxes).forEach((box, at) => (box.scrollTop = scrolled[at] ?? 0));
    for (const row of all("[data-id]")) row.tabIndex = 0;
    for (const box of all("[data-text]")) {
      box.value = model.get("_drafts")[editedId()]?.[box.name] ?? JSON.parse(box.dataset.text);
    }
    const again = all("[data-id], button, textarea").find((node) => nameOf(node) === focused);
    again?.focus({ preventScroll: true });
  }

  function open(row) {
    set("_chosen", JSON.parse(row.dataset.id));
    part("[data-pane=why]").scrollIntoView({ block: "center" });
  }

  const actions = {
    add: () => addReply().focus(),
    remove(button) {
      button.closest(".message").remove();
      part("[data-action=add]").focus(); // Or else the next keys would be the notebook's commands.
      set("_inputs", inputs());
    },
    apply: () => send({ id: editedId(), fields: editedFields() }),
  };

  el.addEventListener("input", ({ target }) => {
    if (target === search) {
      part("[data-pane=found] [style*=overflow]").scrollTop = 0;
      set("_query", search.value);
    } else if (target.closest(".knob, .chat")) {
      sendSoon(target);
    } else if (editorBoxes().includes(target)) {
      set("_drafts", { ...model.get("_drafts"), [editedId()]: editedFields() });
    }
  });
  el.addEventListener("click", ({ target }) => {
    const row = target.closest("[data-id]");
    sought = undefined;
    if (target.dataset.action) actions[target.dataset.action](target);
    else if (row && !getSelection().toString()) open(row);
  });
  el.addEventListener("keydown", (event) => {
    event.stopPropagation(); // JupyterLab would take Enter, Ctrl+Z and others for itself.
    if (event.target.matches("[data-id]") && ["Enter", " "].includes(event.key)) {
      event.preventDefault();
      open(event.target);
      sought = JSON.parse(event.target.dataset.id);
      focusEditor();
    }
  });
  chat.addEventListener("keydown", (event) => {
    const box = event.target;
    if (event.key !== "Enter" || event.isComposing || !box.matches("textarea")) return;
    if (!event.shiftKey && box.matches(".message:last-child textarea")) {
      event.preventDefault();
      actions.add();
    }
  });
  model.on("msg:custom", onAnswer);
  model.on("comm:close", showBanner);
  model.on("change:_inputs", showInputs);
  model.on("change:_panes", showPanes);
  showInputs();
  requestAnimationFrame(() => (chat.scrollTop = chat.scrollHeight));
  showPanes();
  search.value = model.get("_query");
  const onScroll = () => banner.hidden || showBanner();
  document.addEventListener("scroll", onScroll, true);
  return () => document.removeEventListener("scroll", onScroll, true);
}

export default { render };
