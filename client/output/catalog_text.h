#pragma once

#include <string>

#include "reckon/v1/report.pb.h"

namespace reckon {

// What a summary says of definitions, sequences and replication. Each line follows its line end.
std::string CatalogText(const v1::Summary& summary);

}  // namespace reckon
