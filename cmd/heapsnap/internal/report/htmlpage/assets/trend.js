// The charts are in the page once, and move into the view that is shown.

const trend = document.getElementById("trend");
const NUMBER_MARK = "987654321"; // numberMark in trend.go

function moveTrendInto(view) {
  if (!trend) return;
  view.article.querySelector(".trend-slot").append(trend);
  // Each chart's caption has the figure of the snapshot that is shown, or else the latest.
  for (const figure of trend.querySelectorAll("figure")) {
    const point = figure.querySelector(`a[href="#${view.id}"]`) ?? [...figure.querySelectorAll("a")].at(-1);
    if (point) figure.querySelector("b").textContent = point.dataset.caption;
  }
  offerSnapshot(null);
}

// Gives the command that makes the page of a snapshot which this page lacks.
function offerSnapshot(number) {
  const offer = trend?.querySelector(".absent");
  if (!offer) return;
  offer.hidden = !/^\d+$/.test(number);
  if (offer.hidden) return;
  const command = trend.dataset.command.replaceAll(NUMBER_MARK, number);
  offer.replaceChildren(element("p", "", `This page has only the figures of snapshot ${number}.`, command && " The command makes a page of it."));
  if (command) offer.append(commandElement(command));
}
