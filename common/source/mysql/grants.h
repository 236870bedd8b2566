#pragma once

#include <string>
#include <string_view>

#include "common/base/status.h"
#include "common/source/mysql/connection.h"

namespace reckon::mysql {

// Whether the user or its roles hold a privilege on the whole database, or else on `table`.
absl::StatusOr<bool> IsGranted(Connection& connection, std::string_view privilege,
                               const std::string& table);

}  // namespace reckon::mysql
