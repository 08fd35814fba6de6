import { attempt, ifPermitted, isUnread } from '../kubernetes/client/unread.js';
import { DoctorRun } from '../doctor/run.js';
import { fleetMissing } from '../doctor/findings/install/fleet-missing.js';
import { diagnose } from '../doctor/index.js';
import { EXIT } from '../names.js';
import { renderReport, reportAsJson } from '../doctor/rendering/findings.js';
import { overviewOf } from '../doctor/rendering/overview.js';
import { connect, type ReportSettings } from './connect.js';
import { paint, print, printJson, showProgress } from './terminal.js';

export type DoctorSettings = ReportSettings & { namespace?: string; fleet?: string };

export async function doctor(settings: DoctorSettings): Promise<number> {
  const { api, namespace, target } = await connect(settings);
  const { namespace: scope, fleet } = settings;
  const context = target.context ? ` in context ${target.context}` : '';
  const run = new DoctorRun(api, scope ?? namespace, scope, fleet);
  // A mistyped name must not read as healthy.
  const found = scope ? await ifPermitted(run.namespaces()) : [];
  if (scope && !isUnread(found) && found.length === 0)
    throw new Error(`there is no namespace ${scope}${context}`);
  if (fleet && !(await hasTraceOfFleet(run)))
    throw new Error(`there is no Fleet ${scope ? `${scope}/` : ''}${fleet}${context}`);
  const report = await diagnose(run, (pending) =>
    showProgress(pending.length > 0 ? `Checking ${pending.join(', ')}` : ''),
  );
  if (settings.output === 'json') printJson(reportAsJson(report, target));
  else print(renderReport(await overviewOf(run, report.findings), report, { target, paint }));

  if (report.findings.length > 0) return EXIT.blocked;
  return report.skipped.length > 0 ? EXIT.couldNotRun : EXIT.clear;
}

/** A Fleet that has been deleted may still have matches, an autoscaler, or a Helm release that should have it. */
export async function hasTraceOfFleet(run: DoctorRun): Promise<boolean> {
  if ((await run.fleets()).length > 0 || (await run.servers()).length > 0) return true;
  const autoscalers = await attempt(run.autoscalers());
  if (!isUnread(autoscalers) && autoscalers.length > 0) return true;
  const missing = await attempt(run.findings(fleetMissing));
  return !isUnread(missing) && missing.length > 0;
}
