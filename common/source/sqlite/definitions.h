#pragma once

#include <memory>
#include <string>

#include "common/source/catalog_reader.h"

namespace reckon::sqlite {

std::unique_ptr<CatalogReader> MakeCatalogReader(std::string path);

}  // namespace reckon::sqlite
