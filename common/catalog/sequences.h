// Judges a target's sequences by the keys in its tables and by the source's sequences. No I/O.
#pragma once

#include <cstdint>
#include <vector>

#include "common/catalog/findings.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon {

// The catalogs must cover the same tables under the same labels. The source's must be the earlier
// reading.
void CompareSequences(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings);

struct SequenceGoal {
  // Points into the target's catalog.
  const v1::SequenceState* sequence = nullptr;
  // Its next value has to be beyond this.
  int64_t past = 0;
  // The value on its own stride that it should have given last. That clears its cache too.
  int64_t value = 0;
};

// One for each sequence that CompareSequences() lists, unless getting there would use it up.
std::vector<SequenceGoal> FindSequenceGoals(const v1::Catalog& source, const v1::Catalog& target);

}  // namespace reckon
