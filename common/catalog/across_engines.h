// Compares what means the same on any engine: keys, unique indexes, foreign keys, NOT NULL, and
// whether the target's types hold all that the source's do. No I/O.
#pragma once

#include "common/catalog/pairing.h"

namespace reckon {

// Leaves in `pairing` what is missing or extra. All else is named as not compared.
void CompareAcrossEngines(Pairing& pairing, CatalogFindings& findings);

// Nothing if the two kinds of value have no common measure.
std::optional<bool> IsNarrower(const v1::ColumnMeaning::Capacity& target,
                               const v1::ColumnMeaning::Capacity& source);

}  // namespace reckon
