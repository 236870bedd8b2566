#pragma once

#include <memory>
#include <string>

#include "common/base/status.h"
#include "common/source/database.h"

namespace reckon {

// `url` goes to libpq as it is.
absl::StatusOr<std::unique_ptr<Database>> OpenPostgres(const std::string& url);

}  // namespace reckon
