// Tells the server this browser's time zone, in which it shows times and filters by day.
const COOKIE = "playground_zone";
const YEAR_S = 365 * 24 * 3600;

const told = () => document.cookie.match(`(?:^|; )${COOKIE}=([^;]*)`)?.[1] ?? "UTC";
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();

if (timeZone && timeZone !== told()) {
  // biome-ignore lint/suspicious/noDocumentCookie: plain HTTP on a LAN has no Cookie Store API.
  document.cookie = `${COOKIE}=${timeZone}; path=/; max-age=${YEAR_S}; samesite=lax`;
  if (timeZone === told() && document.querySelector("[data-by-day]")) location.reload();
}
