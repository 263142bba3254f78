#include "ten.h"
#define SCALE TEN
