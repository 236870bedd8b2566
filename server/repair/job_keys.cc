#include "server/repair/job_keys.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/catalog/findings.h"
#include "common/protocol/messages.h"
#include "common/report/report_json.h"

namespace reckon {
namespace {

// The key as a report shows it, since that is what a person has read.
std::string ShownKey(const v1::Row& row) {
  v1::Row shown;
  *shown.mutable_key() = row.key();
  return shown.SerializeAsString();
}

uint64_t CopiesOf(const v1::Row& row) { return std::max<uint64_t>(row.copies(), 1); }

void NoteExtraRows(const v1::Rows& rows, JobKeys& keys) {
  for (const v1::Row& row : rows.rows()) {
    if (row.change() == v1::CHANGE_EXTRA)
      keys.extra_copies[rows.table()][ShownKey(row)] += CopiesOf(row);
  }
}

}  // namespace

std::vector<std::string> TablesOf(const v1::Job& job) {
  const auto& tables = job.has_repair() ? job.repair().tables() : job.request().tables();
  return {tables.begin(), tables.end()};
}

bool JobKeys::ShowsAsExtra(const std::string& table, const v1::Row& row) const {
  const auto rows = extra_copies.find(table);
  if (rows == extra_copies.end()) return false;
  const auto copies = rows->second.find(ShownKey(row));
  return copies != rows->second.end() && copies->second >= CopiesOf(row);
}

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
  JobKeys keys{.tables = TablesOf(description)};
  // Going through the printed form gives a job's keys the very checks that `--from` makes.
  const auto add = [&keys](const std::string& lines) -> absl::Status {
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty()))
      RETURN_IF_ERROR(keys.report.AddLine({line.data(), line.size()}));
    return absl::OkStatus();
  };
  const EventSink sink = [&](const v1::ReconcileResponse& event) {
    if (event.rows().peer() == node) {
      NoteExtraRows(event.rows(), keys);
      return add(JsonLinesOf(event.rows()));
    }
    const v1::Summary& summary = event.summary();
    if (summary.peer() != node || summary.table() == kDatabaseLabel) return absl::OkStatus();
    keys.source = summary.source_node();
    if (!summary.rules_id().empty()) keys.rules_ids[summary.table()] = summary.rules_id();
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
