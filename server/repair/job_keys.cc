#include "server/repair/job_keys.h"

#include <absl/strings/str_split.h>

#include "common/catalog/findings.h"
#include "common/protocol/messages.h"
#include "common/report/report_json.h"

namespace reckon {

absl::StatusOr<JobKeys> JobKeys::Read(const Job& job, const std::string& node,
                                      const std::stop_token& stop) {
  const v1::Job description = job.Describe();
  const std::string& id = description.id();
  if (description.has_undo())
    return Fail(Reason::kBadInput, "job {} is an undo; name a plan or a reconcile", id);
  if (description.state() != v1::Job::STATE_DONE) {
    return Fail(Reason::kBadInput, "job {} is {}, and only one that is done can be applied", id,
                NameOf(description.state()));
  }
  JobKeys keys;
  // Going through the printed form gives a job's keys the very checks that `--from` makes.
  const auto add = [&keys](const std::string& lines) -> absl::Status {
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
      RETURN_IF_ERROR(keys.report.AddLine({line.data(), line.size()}));
    return absl::OkStatus();
  };
  const EventSink sink = [&](const v1::ReconcileResponse& event) {
    if (event.rows().peer() == node) return add(JsonLinesOf(event.rows()));
    const v1::Summary& summary = event.summary();
    if (summary.peer() != node || summary.table() == kDatabaseLabel) return absl::OkStatus();
    keys.source = summary.source_node();
    if (!summary.table().empty()) return add(JsonLinesOf(summary));
    if (!summary.has_failure()) return absl::OkStatus();
    return Within(fmt::format("job {} compared no table", id), ToStatus(summary.failure()));
  };
  RETURN_IF_ERROR(job.Watch(sink, stop));
  if (!keys.source.empty()) return keys;
  return Fail(Reason::kBadInput,
              "node {} was no target of job {}; call the node that is to be written to, and name "
              "one of its own jobs",
              node, id);
}

}  // namespace reckon
