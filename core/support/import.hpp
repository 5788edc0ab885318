// Declares a function of a library that is opened at run time, so that the build needs none of its headers.
#pragma once

// tests/toolkit defines this, to hold each declaration to the library's own.
#ifndef GEMMDOCK_CHECK_IMPORT
#define GEMMDOCK_CHECK_IMPORT(symbol, ...)
#endif

// In a struct that has the handle `library`, where the template `Function` is in scope. The function returns a status.
#define GEMMDOCK_IMPORT(member, symbol, ...) \
  GEMMDOCK_CHECK_IMPORT(symbol, int(__VA_ARGS__)) Function<__VA_ARGS__> member { library, #symbol }
