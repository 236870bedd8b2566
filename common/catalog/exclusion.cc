#include "common/catalog/exclusion.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/catalog/findings.h"
#include "common/catalog/keep_if.h"

namespace reckon {

void ExcludeObjects(std::span<const std::string> patterns, v1::Catalog& catalog) {
  std::set<std::string> excluded;
  const auto keeps = [&](const std::string& name) {
    // A view's own index is "view.index", and a routine's name goes on with its arguments.
    const bool fits = std::ranges::any_of(patterns, [&](const std::string& pattern) {
      return std::ranges::any_of(std::array{"", ".*", "(*"}, [&](const char* rest) {
        return fnmatch((pattern + rest).c_str(), name.c_str(), FNM_NOESCAPE) == 0;
      });
    });
    if (fits) excluded.insert(name);
    return !fits;
  };
  KeepIf(*catalog.mutable_definitions(), [&](const v1::Definition& definition) {
    return !definition.table().empty() || keeps(definition.name());
  });
  KeepIf(*catalog.mutable_sequences(), [&](const v1::SequenceState& sequence) {
    return !sequence.uses().empty() || keeps(sequence.name());
  });
  if (!excluded.empty()) catalog.add_left_out(NameSome("excluded objects", excluded));
}

}  // namespace reckon
