#pragma once

#include <memory>

#include "common/source/catalog_reader.h"
#include "common/source/postgres/sessions.h"

namespace reckon::postgres {

// `sessions` must outlive it.
std::unique_ptr<CatalogReader> MakeCatalogReader(Sessions& sessions);

}  // namespace reckon::postgres
