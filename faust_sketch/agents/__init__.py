"""All that touches Faust and aiokafka."""
