// A proxy or a lobby stays Ready while people use it, and reports them to Agones.

/** A GameServer's spec holds the starting values, and its status the present ones. */
export interface PlayerReports {
  counters?: Record<string, { count?: number } | undefined> | null;
  lists?: Record<string, { values?: string[] | null } | undefined> | null;
  players?: { count?: number } | null;
}

/** Whether servers with this spec can report players at all. */
export const reportsPlayers = (spec?: PlayerReports | null): boolean =>
  Boolean(spec?.players) || Object.keys({ ...spec?.counters, ...spec?.lists }).length > 0;

/** Whether a Counter or a List has left its starting value, or player tracking counts someone. */
export function hasPlayers(spec?: PlayerReports | null, status?: PlayerReports | null): boolean {
  const sorted = (values?: string[] | null): string => JSON.stringify(values?.toSorted() ?? []);
  return (
    (status?.players?.count ?? 0) > 0 ||
    Object.entries(status?.counters ?? {}).some(
      ([name, counter]) => (counter?.count ?? 0) !== (spec?.counters?.[name]?.count ?? 0),
    ) ||
    Object.entries(status?.lists ?? {}).some(
      ([name, list]) => sorted(list?.values) !== sorted(spec?.lists?.[name]?.values),
    )
  );
}
