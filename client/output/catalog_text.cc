#include "client/output/catalog_text.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/report/report.h"

namespace reckon {
namespace {

// A server lays a view or a routine out over many lines. Those are joined, unless that would hide
// the difference.
std::string OneLine(std::string text, std::string other) {
  const std::string exact = text;
  absl::RemoveExtraAsciiWhitespace(&text);
  absl::RemoveExtraAsciiWhitespace(&other);
  std::ranges::replace(text, '\n', ' ');
  std::ranges::replace(other, '\n', ' ');
  return Inert(text == other ? exact : text);
}

std::string DefinitionText(const v1::DefinitionDifference& definition) {
  std::string kind = Inert(definition.kind());
  std::ranges::replace(kind, '_', ' ');
  std::string text =
      fmt::format("\n  {:<9} {} {}", NameOf(definition.change()), kind, Inert(definition.name()));
  if (!definition.source().empty())
    text += fmt::format("\n{:14}source: {}", "", OneLine(definition.source(), definition.target()));
  if (!definition.target().empty())
    text += fmt::format("\n{:14}target: {}", "", OneLine(definition.target(), definition.source()));
  return text;
}

std::string SequenceText(const v1::Sequence& sequence) {
  if (sequence.next().empty()) return "sequence " + sequence.name() + " is missing";
  return fmt::format("sequence {} {} give {}, and {} {} reached {}", sequence.name(),
                     sequence.is_uncertain() ? "may" : "would", sequence.next(),
                     sequence.is_behind_source() ? "the source's" : sequence.column(),
                     sequence.is_uncertain() && sequence.is_behind_source() ? "may have" : "has",
                     sequence.used());
}

}  // namespace

std::string CatalogText(const v1::Summary& summary) {
  std::string text;
  if (!summary.not_replicated().empty())
    text += "\n  not replicated: " + Inert(summary.not_replicated());
  for (const v1::DefinitionDifference& definition : summary.definitions())
    text += DefinitionText(definition);
  if (summary.unlisted_definitions() > 0)
    text += fmt::format("\n  and {} more definitions", FormatCount(summary.unlisted_definitions()));
  for (const v1::Sequence& sequence : summary.lagging_sequences())
    text += "\n  " + Inert(SequenceText(sequence));
  return text;
}

}  // namespace reckon
