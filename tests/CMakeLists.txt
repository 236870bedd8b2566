find_package(GTest CONFIG REQUIRED)
find_package(rapidcheck CONFIG REQUIRED)

reckon_library(fakes SOURCES support/fake_side.cc support/in_memory.cc USES reckon_compare)

reckon_library(sim SOURCES sim/*.cc EXCEPT sim/main.cc sim/sim_test.cc USES reckon_fakes)
add_executable(sim sim/main.cc)
target_link_libraries(sim PRIVATE reckon_sim)

reckon_library(fuzz
  SOURCES fuzz/libfuzzer.cc fuzz/*_targets.cc
  USES reckon_fakes reckon_net reckon_source)
if(RECKON_SANITIZE)
  add_executable(fuzz $<TARGET_OBJECTS:reckon_fuzz>)
  target_link_libraries(fuzz PRIVATE reckon_fuzz -fsanitize=fuzzer)
  # It uses RapidJSON as a judge, and so needs the same exception as the product's libraries.
  set_source_files_properties(fuzz/typed_file_targets.cc
    PROPERTIES COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
else()
  target_compile_options(reckon_fuzz PRIVATE -O0)
endif()

file(GLOB_RECURSE unit_tests CONFIGURE_DEPENDS *_test.cc support/*.cc)
list(FILTER unit_tests EXCLUDE REGEX "/support/(fake_side|in_memory).cc$")
add_executable(unit_tests ${unit_tests})
target_link_libraries(unit_tests
  PRIVATE reckon_client reckon_server reckon_fuzz reckon_sim GTest::gmock rapidcheck)
# Tests spend their time in the product's code, and compile twice as fast unoptimised.
target_compile_options(unit_tests PRIVATE -O0)

include(GoogleTest)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_executable(store_floor bench/store_floor.cc)
target_link_libraries(store_floor PRIVATE reckon_store)

add_executable(fallback bench/fallback.cc)
target_link_libraries(fallback PRIVATE reckon_fakes)
