// Replay shows and hides the rows that are on the page, so nothing runs. It imports nothing, so an export can inline it.
{
  const SHORTEST_GAP_MS = 450;
  const LONGEST_GAP_MS = 3000;

  const [steps, play, position, speed, shown] = ["steps", "play", "position", "speed", "shown"].map((id) =>
    document.getElementById(id),
  );
  const rowOf = (seq) => document.getElementById(`step-${seq}`);
  const lastSeq = () => Number(steps.lastElementChild?.dataset.seq ?? 0);
  let timer = null;
  // Null at the end, where new steps are shown as they come.
  let heldAt = null;
  // A step to scroll to, once it has been fetched.
  let awaited = null;

  const show = (seq) => {
    heldAt = seq < lastSeq() ? seq : null;
    for (const item of steps.children) item.hidden = Number(item.dataset.seq ?? item.dataset.first) > seq;
    position.max = lastSeq();
    position.value = seq;
    shown.value = `${seq} of ${lastSeq()}`;
  };

  const goTo = (seq) => {
    show(seq);
    awaited = seq && !rowOf(seq) ? seq : null;
    if (awaited) steps.dispatchEvent(new CustomEvent("missing", { detail: seq }));
    rowOf(seq)?.scrollIntoView({ block: "nearest" });
  };

  const pause = () => {
    clearTimeout(timer);
    timer = null;
    play.textContent = "Play";
  };

  const advance = () => {
    const seq = awaited ?? position.valueAsNumber + 1;
    goTo(Math.min(seq, lastSeq()));
    if (seq >= lastSeq()) return pause();
    const gap = Date.parse(rowOf(seq + 1)?.dataset.at) - Date.parse(rowOf(seq)?.dataset.at) || 0;
    timer = setTimeout(advance, Math.min(Math.max(gap, SHORTEST_GAP_MS), LONGEST_GAP_MS) / speed.value);
  };

  play.addEventListener("click", () => {
    if (timer) return pause();
    if (position.value === position.max) show(0);
    play.textContent = "Pause";
    advance();
  });
  position.addEventListener("input", () => {
    pause();
    goTo(position.valueAsNumber);
  });
  steps.addEventListener("wanted", ({ target }) => target.hidden && show(Number(target.dataset.seq)));
  steps.addEventListener("swapped", () => (rowOf(awaited) ? goTo(awaited) : show(heldAt ?? lastSeq())));
  show(lastSeq());
}
