cmake_minimum_required(VERSION 3.25)
project(reckon VERSION 0.1.0 LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG -fno-plt")
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
option(RECKON_TESTS "Build the tests and benchmark tools" ON)
option(RECKON_SANITIZE "Build with AddressSanitizer, UBSan and libFuzzer; needs Clang" OFF)

find_package(Threads REQUIRED)
find_package(Protobuf MODULE REQUIRED)
find_package(OpenSSL MODULE REQUIRED)
find_package(PostgreSQL MODULE REQUIRED)
find_package(SQLite3 MODULE REQUIRED)
find_package(ZLIB MODULE REQUIRED)
foreach(package absl dragonbox gRPC fmt spdlog CLI11 tomlplusplus prometheus-cpp RapidJSON RocksDB)
  find_package(${package} CONFIG REQUIRED)
endforeach()
find_library(MICROHTTPD_LIBRARY microhttpd REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(mariadb REQUIRED IMPORTED_TARGET libmariadb)
pkg_check_modules(simdjson REQUIRED IMPORTED_TARGET simdjson)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
# The prefix is not `zstd`, whose variables RocksDB reads when CMake runs a second time.
pkg_check_modules(libzstd REQUIRED IMPORTED_TARGET libzstd)

add_subdirectory(proto)

if(RECKON_SANITIZE)
  # Debian's libraries are not instrumented. So gRPC's headers must keep their ordinary layouts, and
  # the check of dynamic types, for which RocksDB has no information, is left out.
  set(sanitize -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all)
  add_compile_options(${sanitize} -O1 -fno-omit-frame-pointer -gline-tables-only)
  add_compile_definitions(GRPC_ASAN_SUPPRESSED _GLIBCXX_ASSERTIONS)
  add_link_options(${sanitize})
endif()

# Everything below is written by hand, and so held to the warnings. They are not errors here, since
# a new compiler must not stop a user's build; `./dev test` and `./dev lint` fail on them.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion
                    -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:Clang>:-Wthread-safety>)
include_directories(${PROJECT_SOURCE_DIR})

# reckon_library(NAME SOURCES pattern... [EXCEPT file...] USES target...) declares the static
# library reckon_NAME.
function(reckon_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;EXCEPT;USES")
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ${arg_SOURCES})
  list(REMOVE_ITEM sources "" ${arg_EXCEPT})
  add_library(reckon_${name} STATIC ${sources})
  target_link_libraries(reckon_${name} PUBLIC ${arg_USES})
endfunction()

add_subdirectory(common)
add_subdirectory(server)
add_subdirectory(client)
if(RECKON_SANITIZE)
  # The code whose coverage guides the fuzzers.
  foreach(library row sketch protocol source report compare net)
    target_compile_options(reckon_${library} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  # RapidJSON adds to a null pointer to see whether its stack has room.
  foreach(library row report client)
    target_compile_options(reckon_${library} PRIVATE -fno-sanitize=pointer-overflow)
  endforeach()
endif()
install(TARGETS reckon reckond)
include(deploy/install.cmake)

if(RECKON_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
