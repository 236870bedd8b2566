// Finds the tables that a replica's replication leaves out. No I/O.
#pragma once

#include "common/catalog/findings.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon {

// The catalogs must cover the same tables under the same labels. A target that is no replica has
// no such tables.
void FindUnreplicated(const v1::Catalog& source, const v1::Catalog& target,
                      CatalogFindings& findings);

}  // namespace reckon
