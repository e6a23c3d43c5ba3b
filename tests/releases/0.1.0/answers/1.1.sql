SELECT species FROM birds ORDER BY 1;
