#pragma once

#include "common/compare/comparison.h"

namespace reckon {

// What a side that is not open yet is asked for its position.
inline v1::GetPosition SubjectOf(const ComparisonOptions& options) {
  v1::GetPosition subject;
  subject.set_dataset(options.exchange.dataset);
  subject.set_table(options.exchange.table);
  return subject;
}

}  // namespace reckon
