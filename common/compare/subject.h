// How a comparison between daemons names what it is about.
#pragma once

#include <string>

#include "common/compare/comparison.h"

namespace reckon {

// What a side that is not open yet is asked for its position.
inline v1::GetPosition SubjectOf(const ComparisonOptions& options) {
  v1::GetPosition subject;
  subject.set_dataset(options.exchange.dataset);
  subject.set_table(options.exchange.table);
  return subject;
}

// The `rules_id` of its summary. It is never that of `reckon diff`, which may read the same columns
// in another way.
inline std::string DaemonRulesId(const Schema& schema) { return "d" + schema.Id(); }

}  // namespace reckon
