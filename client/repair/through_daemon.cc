#include "client/repair/through_daemon.h"

#include "client/output/run_report.h"
#include "client/rpc/admin_calls.h"
#include "common/base/text.h"
#include "common/report/report_json.h"
#include "reckon/v1/repair.grpc.pb.h"

namespace reckon {
namespace {

using Stub = v1::RepairService::Stub;

template <typename Method, typename Request>
ExitStatus Call(const Endpoint& endpoint, Method method, const Request& request,
                const ReportOptions& report, const std::stop_token& stop) {
  const auto run = [&](const EventSink& sink) -> absl::Status {
    ASSIGN_OR_RETURN(const AdminCalls calls, AdminCalls::Open(endpoint, stop));
    return calls.Stream(method, request,
                        [&](const auto& response) { return sink(response.event()); });
  };
  if (!request.detach())
    return ReportRun(report, [&](const EventSink& sink, RunNotes&) { return run(sink); });
  const absl::Status started = run([&](const v1::ReconcileResponse& event) {
    WriteOutput(report.format == Format::kJsonl ? JsonLinesOf(event.job())
                                                : Inert(event.job().id()) + '\n');
    return FlushOutput();
  });
  if (!started.ok()) PrintError(MessageOf(started));
  return started.ok() ? kExitSame : kExitIncomplete;
}

}  // namespace

ExitStatus CallDaemon(const Endpoint& endpoint, const v1::RepairRequest& request,
                      const ReportOptions& report, const std::stop_token& stop) {
  return Call(endpoint, &Stub::Repair, request, report, stop);
}

ExitStatus CallDaemon(const Endpoint& endpoint, const v1::UndoRequest& request,
                      const ReportOptions& report, const std::stop_token& stop) {
  return Call(endpoint, &Stub::Undo, request, report, stop);
}

}  // namespace reckon
