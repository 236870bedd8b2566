#include "common/row/names.h"

#include <absl/strings/ascii.h>

#include <map>
#include <set>

#include "common/base/text.h"

namespace reckon {
namespace {

constexpr std::string_view kSeparators = "_- ";

// The names that `others` lacks, by their unstyled form.
std::map<std::string, std::vector<std::string>> Unmatched(std::span<const std::string> names,
                                                          std::span<const std::string> others) {
  std::set<std::string> taken;
  for (const std::string& name : others) taken.insert(FoldCase(name));
  std::map<std::string, std::vector<std::string>> unmatched;
  for (const std::string& name : names) {
    if (!taken.contains(FoldCase(name))) unmatched[Unstyled(name)].push_back(name);
  }
  return unmatched;
}

}  // namespace

std::string Unstyled(std::string_view name) {
  const std::string folded = FoldCase(name);
  std::string plain;
  for (size_t at = 0; at < folded.size();) {
    const size_t next = folded.find_first_not_of(kSeparators, at);
    if (next == std::string::npos) return plain + folded.substr(at);
    const bool separators_count =
        at == 0 || (absl::ascii_isdigit(folded[at - 1]) && absl::ascii_isdigit(folded[next]));
    if (separators_count) plain.append(next - at, '_');
    plain += folded[next];
    at = next + 1;
  }
  return plain;
}

std::vector<NamePair> PairByStyle(std::span<const std::string> source,
                                  std::span<const std::string> target) {
  auto candidates = Unmatched(target, source);
  std::vector<NamePair> pairs;
  for (const auto& [plain, names] : Unmatched(source, target)) {
    if (names.size() == 1 && candidates[plain].size() == 1)
      pairs.push_back({names.front(), candidates[plain].front()});
  }
  return pairs;
}

}  // namespace reckon
