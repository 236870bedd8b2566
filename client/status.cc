#include <absl/time/clock.h>
#include <fmt/format.h>
#include <grpcpp/channel.h>

#include "client/admin_calls.h"
#include "client/commands.h"
#include "client/output/table_status.h"
#include "client/output/text_printer.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/protocol/messages.h"
#include "common/report/report_json.h"

namespace reckon {
namespace {

// What the latest comparisons of a dataset's tables on one peer come to.
std::string Cell(const v1::DatasetStatus& dataset, const std::string& peer) {
  uint64_t differing = 0;
  uint64_t incomplete = 0;
  std::optional<google::protobuf::Timestamp> oldest;
  for (const v1::Comparison& comparison : dataset.comparisons()) {
    if (comparison.summary().peer() != peer && !comparison.summary().peer().empty()) continue;
    differing += DifferingRows(comparison.summary());
    incomplete += comparison.summary().verdict() == v1::VERDICT_INCOMPLETE ? 1 : 0;
    if (!oldest || comparison.finished().seconds() < oldest->seconds())
      oldest = comparison.finished();
  }
  if (!oldest) {
    const auto is_source = [&](const v1::Comparison& each) {
      return each.summary().source_node() == peer;
    };
    return std::ranges::any_of(dataset.comparisons(), is_source) ? "source" : "never";
  }
  const std::string drift = differing > 0    ? FormatCount(differing) + " differ, "
                            : incomplete > 0 ? ""
                                             : "same, ";
  return drift + (incomplete > 0 ? "INCOMPLETE, " : "") + Ago(*oldest);
}

void PrintGrid(const v1::GetStatusResponse& status) {
  std::vector<std::string> peers(status.peers().begin(), status.peers().end());
  const auto was_target = [&](const v1::DatasetStatus& dataset) {
    return std::ranges::any_of(dataset.comparisons(), [&](const v1::Comparison& each) {
      return each.summary().peer() == status.node() || each.summary().peer().empty();
    });
  };
  if (std::ranges::any_of(status.datasets(), was_target)) peers.push_back(status.node());
  std::vector<std::vector<std::string>> rows = {{"DATASET"}};
  for (const std::string& peer : peers) rows[0].push_back(Inert(peer));
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    rows.push_back({Inert(dataset.name())});
    for (const std::string& peer : peers) rows.back().push_back(Cell(dataset, peer));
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

void PrintText(const v1::GetStatusResponse& status) {
  fmt::print("node {}, version {}, jobs running: {}\n\n", Inert(status.node()),
             Inert(status.version()), status.running_jobs());
  PrintGrid(status);
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    fmt::print("\ndataset {}\n", Inert(dataset.name()));
    for (const v1::TableStatus& table : dataset.tables())
      PrintTableStatus(dataset.name(), table, Format::kText, 2);
    for (const v1::Comparison& comparison : dataset.comparisons()) {
      const v1::Summary& summary = comparison.summary();
      if (summary.verdict() == v1::VERDICT_SAME) continue;
      fmt::print("  {}, {}{}\n", VerdictLine(summary), Ago(comparison.finished()),
                 summary.has_failure() ? " (" + Inert(summary.failure().message()) + ")" : "");
    }
  }
}

void PrintJsonl(const v1::GetStatusResponse& status) {
  WriteOutput(JsonLine("node")
                  .Add("node", status.node())
                  .Add("version", status.version())
                  .AddList("peers", status.peers())
                  .Finish());
  for (const v1::DatasetStatus& dataset : status.datasets()) {
    WriteOutput(JsonLine("dataset").Add("dataset", dataset.name()).Finish());
    for (const v1::TableStatus& table : dataset.tables())
      PrintTableStatus(dataset.name(), table, Format::kJsonl, 0);
    for (const v1::Comparison& comparison : dataset.comparisons()) {
      JsonLine line("comparison");
      line.Add("dataset", dataset.name()).Add("finished", ToTime(comparison.finished()));
      AddSummary(comparison.summary(), line);
      WriteOutput(line.Finish());
    }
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
