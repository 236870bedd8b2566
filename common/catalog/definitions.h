// Compares the definitions of two catalogs. No I/O.
#pragma once

#include "common/catalog/findings.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon {

// The catalogs must cover the same tables under the same labels. Within one dialect everything is
// compared, and across two only what has a meaning on both.
void CompareDefinitions(const v1::Catalog& source, const v1::Catalog& target,
                        CatalogFindings& findings);

}  // namespace reckon
