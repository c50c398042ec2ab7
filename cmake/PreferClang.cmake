# Picks clang unless the user chose a compiler. It must run before project().
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(PREFERRED_CXX NAMES clang++-19 clang++)
  if(PREFERRED_CXX)
    set(CMAKE_CXX_COMPILER "${PREFERRED_CXX}")
  endif()
endif()
