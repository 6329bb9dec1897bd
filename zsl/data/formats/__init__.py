"""One file format a module: from bytes to cells, arrays or pixels."""
