/* Ranges and marks for `clscope profile`. */
