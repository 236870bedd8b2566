#pragma once

#include <string_view>

#include "reckon/v1/catalog.pb.h"

namespace reckon::sqlite {

// What a column of this declared type is meant to hold. SQLite enforces none of its limits.
v1::ColumnMeaning MeaningOfType(std::string_view declared);

}  // namespace reckon::sqlite
