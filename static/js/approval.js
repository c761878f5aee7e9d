import { keepDetailLive } from "./detail.js";

keepDetailLive();
