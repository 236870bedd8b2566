#include <absl/time/clock.h>
#include <fmt/format.h>
#include <grpcpp/channel.h>

#include "client/commands.h"
#include "client/output/table_status.h"
#include "client/output/text_printer.h"
#include "client/rpc/admin_calls.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/messages.h"
#include "common/report/report_json.h"

namespace reckon {
namespace {

// One comparison as the text shows it.
struct Result {
  const v1::Comparison* comparison;
  // The target, by this node's name for it. Empty for a result that stands for all targets.
  std::string target;
  // The node that ran it, if that is another.
  std::string run_by;
};

// The node's own results, and those that it received. Where both are about this node, only the
// later ones count.
std::vector<Result> ResultsOf(const v1::DatasetStatus& dataset, const std::string& node) {
  std::vector<Result> results;
  absl::Time own = absl::InfinitePast();
  for (const v1::Comparison& each : dataset.comparisons()) {
    results.push_back({&each, each.summary().peer()});
    if (each.summary().peer() == node) own = std::max(own, ToTime(each.finished()));
  }
  const v1::ReceivedResults& received = dataset.received();
  const auto is_later = [own](const v1::Comparison& each) { return ToTime(each.finished()) > own; };
  if (std::ranges::none_of(received.comparisons(), is_later)) return results;
  std::erase_if(results, [&](const Result& each) { return each.target == node; });
  for (const v1::Comparison& each : received.comparisons())
    results.push_back({&each, node, received.node()});
  return results;
}

// Sums up the results of a dataset's tables on one node.
std::string Cell(std::span<const Result> results, const std::string& node) {
  uint64_t differing = 0;
  uint64_t incomplete = 0;
  bool is_source = false;
  std::optional<google::protobuf::Timestamp> oldest;
  for (const auto& [comparison, target, run_by] : results) {
    is_source = is_source || comparison->summary().source_node() == node;
    if (target != node && !target.empty()) continue;
    differing += DifferingRows(comparison->summary());
    incomplete += comparison->summary().verdict() == v1::VERDICT_INCOMPLETE ? 1 : 0;
    if (!oldest || comparison->finished().seconds() < oldest->seconds())
      oldest = comparison->finished();
  }
  if (!oldest) return is_source ? "source" : "never";
  const std::string drift = differing > 0    ? FormatCount(differing) + " differ, "
                            : incomplete > 0 ? ""
                                             : "same, ";
  return drift + (incomplete > 0 ? "INCOMPLETE, " : "") + Ago(*oldest);
}

std::string ResultLine(const Result& result) {
  const v1::Summary& summary = result.comparison->summary();
  std::string line =
      fmt::format("  {}, {}", VerdictLine(summary), Ago(result.comparison->finished()));
  if (!result.run_by.empty()) line += ", as found by " + Inert(result.run_by);
  if (summary.has_last_same()) line += "; last the same " + Ago(summary.last_same());
  if (summary.has_failure()) line += " (" + Inert(summary.failure().message()) + ")";
  return line + '\n';
}

void PrintGrid(const v1::GetStatusResponse& status) {
  std::vector<std::string> peers(status.peers().begin(), status.peers().end());
  const auto was_target = [&](const v1::DatasetStatus& dataset) {
    return std::ranges::any_of(ResultsOf(dataset, status.node()), [&](const Result& each) {
      return each.target == status.node() || each.target.empty();
    });
  };
  if (std::ranges::any_of(status.datasets(), was_target)) peers.push_back(status.node());
  std::vector<std::vector<std::string>> rows = {{"DATASET"}};
  for (const std::string& peer : peers) rows[0].push_back(Inert(peer));
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    rows.push_back({Inert(dataset.name())});
    const std::vector<Result> results = ResultsOf(dataset, status.node());
    for (const std::string& peer : peers) rows.back().push_back(Cell(results, peer));
  }
  std::vector<size_t> widths(peers.size() + 1);
  for (const auto& row : rows) {
    for (size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 3);
  }
  for (const auto& row : rows) {
    for (size_t i = 0; i < row.size(); ++i)
      WriteOutput(row[i] + std::string(widths[i] - std::min(widths[i], row[i].size()), ' '));
    WriteOutput("\n");
  }
}

// A line for each thing about the node itself that needs its operator.
std::string WarningsOf(const v1::GetStatusResponse& status) {
  // As long before as the alert fires.
  constexpr absl::Duration kNotice = absl::Hours(30 * 24);
  std::string text;
  if (status.has_reload_failure()) {
    text += fmt::format("The latest reload was REFUSED, so the config is that of {}: {}\n",
                        Ago(status.config_loaded()), Inert(status.reload_failure().message()));
  }
  if (!status.has_certificate_expiry()) return text;
  for (const auto& [whose, expiry] : {std::pair("node", ToTime(status.certificate_expiry())),
                                      std::pair("authority", ToTime(status.authority_expiry()))}) {
    if (expiry == absl::UnixEpoch()) {
      text += fmt::format("The {}'s certificate cannot be read.\n", whose);
    } else if (expiry < absl::Now() + kNotice) {
      text +=
          fmt::format("The {}'s certificate is valid only until {}.\n", whose, TimeText(expiry));
    }
  }
  return text;
}

void PrintText(const v1::GetStatusResponse& status) {
  fmt::print("node {}, version {}, jobs running: {}\n{}\n", Inert(status.node()),
             Inert(status.version()), status.running_jobs(), WarningsOf(status));
  PrintGrid(status);
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    fmt::print("\ndataset {}\n", Inert(dataset.name()));
    for (const v1::TableStatus& table : dataset.tables())
      PrintTableStatus(dataset.name(), table, Format::kText, 2);
    for (const std::string& table : dataset.blocked_tables())
      fmt::print("  {}: its updates FAIL, because following has published it\n", Inert(table));
    for (const Result& result : ResultsOf(dataset, status.node())) {
      if (result.comparison->summary().verdict() != v1::VERDICT_SAME)
        WriteOutput(ResultLine(result));
    }
  }
}

void PrintComparisonLine(const std::string& dataset, const v1::Comparison& comparison,
                         const std::string& run_by) {
  JsonLine line("comparison");
  line.Add("dataset", dataset).Add("finished", ToTime(comparison.finished()));
  if (!run_by.empty()) line.Add("run_by", run_by);
  AddSummary(comparison.summary(), line);
  WriteOutput(line.Finish());
}

void PrintJsonl(const v1::GetStatusResponse& status) {
  JsonLine node("node");
  node.Add("node", status.node()).Add("version", status.version()).AddList("peers", status.peers());
  if (status.has_config_loaded()) node.Add("config_loaded", ToTime(status.config_loaded()));
  if (status.has_reload_failure()) node.Add("reload_refused", status.reload_failure().message());
  if (status.has_certificate_expiry()) {
    node.Add("certificate_expiry", ToTime(status.certificate_expiry()))
        .Add("authority_expiry", ToTime(status.authority_expiry()));
  }
  WriteOutput(node.Finish());
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    JsonLine line("dataset");
    line.Add("dataset", dataset.name());
    if (!dataset.blocked_tables().empty()) line.AddList("blocked_tables", dataset.blocked_tables());
    if (dataset.has_job_due()) line.Add("job_due", ToTime(dataset.job_due()));
    WriteOutput(line.Finish());
    for (const v1::TableStatus& table : dataset.tables())
      PrintTableStatus(dataset.name(), table, Format::kJsonl, 0);
    for (const v1::Comparison& comparison : dataset.comparisons())
      PrintComparisonLine(dataset.name(), comparison, "");
    for (const v1::Comparison& comparison : dataset.received().comparisons())
      PrintComparisonLine(dataset.name(), comparison, dataset.received().node());
  }
}

}  // namespace

absl::Status RunStatus(const Endpoint& endpoint, Format format, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const AdminCalls admin, AdminCalls::Open(endpoint, stop));
  ASSIGN_OR_RETURN(const v1::GetStatusResponse status, admin.Ask(&AdminCalls::Stub::GetStatus, {}));
  (format == Format::kJsonl ? PrintJsonl : PrintText)(status);
  return FlushOutput();
}

}  // namespace reckon
