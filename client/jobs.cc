// `reckon reconcile`, and `reckon jobs` for those that have been started.

#include "client/commands.h"
#include "client/output/table_status.h"
#include "client/rpc/admin_calls.h"
#include "common/base/text.h"
#include "common/protocol/messages.h"
#include "common/report/job_kind.h"
#include "common/report/report_json.h"

namespace reckon {
namespace {

using Stub = AdminCalls::Stub;

void PrintJob(const v1::Job& job, Format format) {
  if (format == Format::kJsonl) return WriteOutput(JsonLinesOf(job));
  std::string text =
      fmt::format("{}  {:<11}  {}, started {}: {} same, {} different, {} incomplete",
                  Inert(job.id()), NameOf(job.state()), Inert(job.request().dataset()),
                  Ago(job.started()), job.same(), job.different(), job.incomplete());
  if (job.periodic()) text += ", periodic";
  if (!job.caller().empty()) text += fmt::format(", {} by {}", KindOf(job), Inert(job.caller()));
  if (!job.undo_log().empty()) text += ", with an undo log";
  if (job.state() == v1::Job::STATE_FAILED) text += " (" + Inert(job.failure().message()) + ")";
  WriteOutput(text + '\n');
}

template <typename Request>
Request About(const std::string& id) {
  Request request;
  request.set_id(id);
  return request;
}

}  // namespace

absl::Status RunReconcile(const Endpoint& endpoint, const v1::ReconcileRequest& request,
                          const EventSink& sink, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  return admin.Stream(&Stub::Reconcile, request, sink);
}

absl::Status StartJob(const Endpoint& endpoint, const v1::ReconcileRequest& request, Format format,
                      const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  v1::StartJobRequest start;
  *start.mutable_reconcile() = request;
  ASSIGN_OR_RETURN(const v1::StartJobResponse started, admin.Ask(&Stub::StartJob, start));
  format == Format::kJsonl ? WriteOutput(JsonLinesOf(started.job()))
                           : WriteOutput(Inert(started.job().id()) + '\n');
  return FlushOutput();
}

absl::Status ListJobs(const Endpoint& endpoint, Format format, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  v1::ListJobsRequest request;
  do {
    ASSIGN_OR_RETURN(const v1::ListJobsResponse page, admin.Ask(&Stub::ListJobs, request));
    for (const v1::Job& job : page.jobs()) PrintJob(job, format);
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return FlushOutput();
}

absl::Status WatchJob(const Endpoint& endpoint, const std::string& id, const EventSink& sink,
                      const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  return admin.Stream(&Stub::WatchJob, About<v1::WatchJobRequest>(id),
                      [&](const v1::WatchJobResponse& response) { return sink(response.event()); });
}

absl::Status ShowJob(const Endpoint& endpoint, const std::string& id, const EventSink& sink,
                     const std::stop_token& stop) {
  constexpr uint32_t kPageSize = 100'000;
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  ASSIGN_OR_RETURN(const v1::GetJobResponse found,
                   admin.Ask(&Stub::GetJob, About<v1::GetJobRequest>(id)));
  v1::ReconcileResponse first;
  *first.mutable_job() = found.job();
  RETURN_IF_ERROR(sink(first));
  auto request = About<v1::ReadJobRequest>(id);
  request.set_page_size(kPageSize);
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(const v1::ReadJobResponse page, admin.Ask(&Stub::ReadJob, request));
    for (const v1::ReconcileResponse& event : page.events()) RETURN_IF_ERROR(sink(event));
    request.set_page_token(page.next_page_token());
    more = !page.events().empty() && !page.next_page_token().empty();
  }
  if (found.job().state() == v1::Job::STATE_RUNNING)
    return Fail(Reason::kBusy, "the job is still running; `reckon jobs watch` follows it");
  return found.job().has_failure() ? ToStatus(found.job().failure()) : absl::OkStatus();
}

absl::Status CancelJob(const Endpoint& endpoint, const std::string& id, Format format,
                       const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  ASSIGN_OR_RETURN(const v1::CancelJobResponse ended,
                   admin.Ask(&Stub::CancelJob, About<v1::CancelJobRequest>(id)));
  PrintJob(ended.job(), format);
  return FlushOutput();
}

}  // namespace reckon
