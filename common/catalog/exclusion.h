#pragma once

#include <span>
#include <string>

#include "reckon/v1/catalog.pb.h"

namespace reckon {

// Drops each view, routine, sequence or other object of no table whose name fits one of the
// patterns that exclude tables, and names them in `left_out`.
void ExcludeObjects(std::span<const std::string> patterns, v1::Catalog& catalog);

}  // namespace reckon
