#pragma once

#include "common/source/files/format.h"

namespace reckon {

// DuckDB's library decodes it. docs/files.md says how its types are compared.
extern const files::Format kParquetFormat;

}  // namespace reckon
