// An exported page's inspector: every step's details are already in the file.
document.addEventListener("click", (event) => {
  const inspector = document.getElementById("inspector");
  const { step, seq } = event.target.closest("[data-step], [data-seq]")?.dataset ?? {};
  const row = document.getElementById(`step-${step ?? seq}`);
  const closes = event.target.closest("[data-close-inspector]");
  if (!(row || closes) || event.target.closest(".prose a, summary")) return;
  event.preventDefault();
  document.querySelector(".step.selected")?.classList.remove("selected");
  inspector.replaceChildren(document.getElementById(`details-${row?.dataset.seq ?? "none"}`).content.cloneNode(true));
  row?.dispatchEvent(new Event("wanted", { bubbles: true }));
  row?.classList.add("selected");
  row?.scrollIntoView({ block: "nearest" });
});
