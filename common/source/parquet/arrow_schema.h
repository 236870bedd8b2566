// Parquet has no type for a duration. Arrow and pandas store one as a plain integer, and give its
// unit only in a schema of their own, among the file's metadata.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

namespace reckon::parquet {

inline constexpr std::string_view kArrowSchemaKey = "ARROW:schema";

// For each scalar of all columns, depth first: if it is a duration, its unit as a power of ten of a
// second. Empty if the schema is damaged.
std::vector<std::optional<int>> DurationUnitsIn(std::string_view base64);

}  // namespace reckon::parquet
