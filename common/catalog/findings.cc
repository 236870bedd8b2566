#include "common/catalog/findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace reckon {
namespace {

// With texts of under 1 KB a side, this keeps a summary within one message.
constexpr size_t kMaxListedDefinitions = 1000;
constexpr size_t kMaxListedSequences = 5000;
constexpr size_t kMaxDoubtsShown = 10;

template <typename T>
std::span<const T> First(size_t count, const std::vector<T>& items) {
  return std::span(items).first(std::min(count, items.size()));
}

absl::Status Combine(const std::vector<absl::Status>& doubts) {
  std::vector<std::string> messages;
  for (const absl::Status& doubt : First(kMaxDoubtsShown, doubts))
    messages.push_back(MessageOf(doubt));
  if (doubts.size() > messages.size())
    messages.push_back(fmt::format("and {} more", doubts.size() - messages.size()));
  return Fail(ReasonOf(doubts.front()), "{}", fmt::join(messages, "; "));
}

void AddTo(const TableFindings& findings, v1::Summary& summary) {
  const auto definitions = First(kMaxListedDefinitions, findings.definitions);
  summary.mutable_definitions()->Add(definitions.begin(), definitions.end());
  summary.set_unlisted_definitions(findings.definitions.size() - definitions.size());
  const auto sequences = First(kMaxListedSequences, findings.sequences);
  if (!sequences.empty())
    summary.mutable_lagging_sequences()->Assign(sequences.begin(), sequences.end());
  summary.set_not_replicated(findings.not_replicated);
  if (summary.verdict() == v1::VERDICT_INCOMPLETE || !findings.has_faults()) return;
  summary.set_verdict(v1::VERDICT_DIFFERENT);
  if (!findings.doubts.empty()) MakeIncomplete(Combine(findings.doubts), summary);
}

}  // namespace

void TableFindings::AddDoubt(const absl::Status& doubt) {
  if (std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
}

bool CatalogFindings::HasFaults(const std::string& label) const {
  const auto found = tables.find(label);
  return found != tables.end() && found->second.has_faults();
}

void CatalogFindings::Annotate(v1::Summary& summary) const {
  const auto found = tables.find(summary.table());
  if (found != tables.end() && !summary.table().empty()) AddTo(found->second, summary);
}

absl::Status CatalogFindings::ReportDatabase(const std::string& peer, const EventSink& sink) const {
  if (!HasFaults("")) return absl::OkStatus();
  v1::Summary summary;
  summary.set_table(std::string(kDatabaseLabel));
  summary.set_peer(peer);
  AddTo(tables.at(""), summary);
  return sink(ToEvent(std::move(summary)));
}

std::string NameSome(std::string_view what, const std::set<std::string>& names) {
  constexpr size_t kMaxNamed = 20;
  const std::vector<std::string> all(names.begin(), names.end());
  const auto named = First(kMaxNamed, all);
  return fmt::format(
      "{} {}{}", what, fmt::join(named, ", "),
      all.size() > kMaxNamed ? fmt::format(" and {} more", all.size() - kMaxNamed) : "");
}

}  // namespace reckon
