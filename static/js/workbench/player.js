// Replay shows and hides the rows that are on the page, so nothing runs. It imports nothing, so an export can inline it.
{
  const SHORTEST_GAP_MS = 450;
  const LONGEST_GAP_MS = 3000;

  const [steps, play, position, speed, shown] = ["steps", "play", "position", "speed", "shown"].map((id) => document.getElementById(id));
  const rows = () => [...steps.querySelectorAll(":scope > .step")];
  let timer = null;

  const show = (count) => {
    const all = rows();
    all.forEach((row, index) => (row.hidden = index >= count));
    position.max = all.length;
    position.value = count;
    shown.value = `${all[count - 1]?.dataset.seq ?? 0} of ${all.at(-1)?.dataset.seq ?? 0}`;
    return all;
  };

  const pause = () => {
    clearTimeout(timer);
    timer = null;
    play.textContent = "Play";
  };

  const advance = () => {
    const count = position.valueAsNumber + 1;
    const [current, next] = show(count).slice(count - 1, count + 1);
    current?.scrollIntoView({ block: "nearest" });
    if (!next) return pause();
    const gap = Date.parse(next.dataset.at) - Date.parse(current.dataset.at);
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
    show(position.valueAsNumber)[position.valueAsNumber - 1]?.scrollIntoView({ block: "nearest" });
  });
  steps.addEventListener("wanted", ({ target }) => target.hidden && show(rows().indexOf(target) + 1));
  new MutationObserver(() => show(rows().findLastIndex((row) => !row.hidden) + 1)).observe(steps, { childList: true });
  show(rows().length);
}
