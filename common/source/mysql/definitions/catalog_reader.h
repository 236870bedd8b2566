#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>

#include "common/source/catalog_reader.h"
#include "common/source/mysql/connection.h"

namespace reckon::mysql {

// Runs some work on a connection to the database.
using ConnectionLender = std::function<absl::Status(const std::stop_token&,
                                                    absl::FunctionRef<absl::Status(Connection&)>)>;

std::unique_ptr<CatalogReader> MakeCatalogReader(ConnectionLender run);

}  // namespace reckon::mysql
